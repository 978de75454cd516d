"""An order is shown with its secrets masked, and may come back that way for a second run."""

from pydantic import BaseModel, JsonValue

from shared.builds import Order
from shared.errors import InvalidInput
from shared.masking import masked_json
from shared.moderation.secrets import MASK


def without_secrets[Shape: BaseModel](whole: Shape) -> Shape:
    return whole.model_validate(masked_json(whole.model_dump(mode="json")))


def has_mask(*parts: BaseModel) -> bool:
    return any(MASK in part.model_dump_json() for part in parts)


def with_secrets(order: Order, earlier: Order | None) -> Order:
    """Each text that comes back as `earlier` was shown is made whole. No other may hold a mask."""
    values: JsonValue = order.model_dump(mode="json")
    if earlier:
        whole = earlier.model_dump(mode="json")
        values = _restored(values, masked_json(whole), whole)
    order = Order.model_validate(values)
    prompts = {f"The {name} prompt": text for name, text in order.prompts.items()}
    for name, text in {"The request": order.request, **prompts, **order.tests}.items():
        if MASK in text:
            raise InvalidInput(f"{name[:80]} holds {MASK}. Put the secret back there, or take the mask out.")
    return order


def _restored(given: JsonValue, shown: JsonValue, whole: JsonValue) -> JsonValue:
    if isinstance(given, dict) and isinstance(shown, dict) and isinstance(whole, dict):
        return {key: _restored(one, shown.get(key), whole.get(key)) for key, one in given.items()}
    return whole if given == shown else given
