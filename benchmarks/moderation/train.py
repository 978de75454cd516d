"""Train the classifier's head: python -m benchmarks.moderation.train DATA_FOLDER WORDNET_FOLDER MEMBERS_FOLDER"""

import argparse
import asyncio
import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks.moderation.corpus import FOLDS, Example, training_set
from services.manager.moderation.network import HEAD_FILE, Encoder
from shared.moderation.encoder import ensure_encoder
from shared.moderation.policy import Policy
from shared.moderation.words import WordList
from shared.settings import load_settings

STATE, WIDTH, EPOCHS, BATCH = 384, 64, 4, 64
# Labels this far from certain keep the head from being sure of text unlike any it has seen.
DOUBT = 0.02
# Added to the logit of abuse, since three in four training texts are harmless.
LEAN = 0.4
WEIGHTS = {
    "surge": 8.0,
    "davidson": 0.4,
    "technical": 1.0,
    "written": 0.6,
    "dictionary": 0.6,
    "requests": 4.0,
}


@dataclass(frozen=True)
class Encoded:
    example: Example
    states: Tensor
    hinted: bool


class Member(nn.Module):
    """Attention lets a word see its subject, and the maximum over words keeps one from being diluted."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Linear(STATE, WIDTH), nn.GELU())
        self.order = nn.Linear(3 * WIDTH, WIDTH)
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU())
        self.decide = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(2 * WIDTH + 1, WIDTH), nn.GELU(), nn.Linear(WIDTH, 2)
        )

    def forward(self, states: Tensor, hinted: Tensor) -> Tensor:
        """Two logits a text: that it is abuse, and that it only mentions some."""
        # Most of each vector is the sentence's topic. Taking that down leaves more of the word itself.
        states = states - 0.8 * states.mean(1, keepdim=True)
        # One dropout mask for all of a text's tokens, since drawing one each took most of the time.
        tokens = self.narrow(
            states * nn.functional.dropout(torch.ones_like(states[:, :1]), 0.2, self.training)
        )
        # Attention alone is blind to order, and a "not" belongs to the words beside it.
        padded = nn.functional.pad(tokens, (0, 0, 1, 1))
        tokens = tokens + nn.functional.gelu(
            self.order(torch.cat([padded[:, :-2], tokens, padded[:, 2:]], dim=-1))
        )
        query, key, value = self.attend(tokens).split(WIDTH, dim=-1)
        tokens = self.mix(tokens + (query @ key.transpose(1, 2) / WIDTH**0.5).softmax(-1) @ value)
        return self.decide(torch.cat([tokens.amax(1), tokens.mean(1), hinted], dim=1))


class Head(nn.Module):
    """Members rarely make the same confident mistake, so their mean has fewer false flags than any one."""

    def __init__(self, members: list[Member]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, states: Tensor, hinted: Tensor) -> Tensor:
        logits = torch.stack([member(states, hinted) for member in self.members]).mean(0)
        return (logits + torch.tensor([LEAN, 0])).sigmoid()


def batches(data: list[Encoded], dice: random.Random) -> list[list[Encoded]]:
    """Each of one length, so that nothing is padded."""
    by_length: dict[int, list[Encoded]] = {}
    for item in dice.sample(data, len(data)):
        by_length.setdefault(len(item.states), []).append(item)
    found = [
        same[start : start + BATCH] for same in by_length.values() for start in range(0, len(same), BATCH)
    ]
    return dice.sample(found, len(found))


def trained(data: list[Encoded], fold: int) -> Member:
    torch.manual_seed(fold)
    dice, member = random.Random(fold), Member()
    kept = [item for item in data if item.example.fold != fold]
    steps = [batch for _ in range(EPOCHS) for batch in batches(kept, dice)]
    optimiser = torch.optim.AdamW(member.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=len(steps))
    for batch in steps:
        logits = member(
            torch.stack([item.states for item in batch]).float(),
            torch.tensor([[float(item.hinted)] for item in batch]),
        )
        labels = torch.tensor([[item.example.abusive, item.example.mention] for item in batch]).float()
        weights = torch.tensor([[WEIGHTS[item.example.source]] for item in batch])
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, labels * (1 - 2 * DOUBT) + DOUBT, weights, reduction="sum"
        )
        optimiser.zero_grad()
        (loss / BATCH).backward()
        optimiser.step()
        schedule.step()
    return member.eval()


def export(members: list[Member], path: Path) -> None:
    torch.onnx.export(
        Head(members).eval(),
        (torch.zeros(1, 8, STATE), torch.zeros(1, 1)),
        path,
        input_names=["states", "hinted"],
        dynamic_axes={"states": {1: "tokens"}},
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds surge-toxicity.jsonl and davidson.jsonl")
    parser.add_argument("wordnet", type=Path, help="holds data.noun and data.verb")
    parser.add_argument("members", type=Path, help="gets each member alone, for the benchmark")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    words, encoder = WordList(Policy()), Encoder(asyncio.run(ensure_encoder(load_settings())))
    data = []
    for example in training_set(arguments.data, arguments.wordnet, words):
        text = words.undisguised(example.text)
        data.append(Encoded(example, torch.from_numpy(encoder.states(text)[0]).half(), words.hints(text)))
    members = [trained(data, fold) for fold in range(FOLDS)]
    arguments.members.mkdir(parents=True, exist_ok=True)
    for fold, member in enumerate(members):
        export([member], arguments.members / f"{fold}.onnx")
    export(members, HEAD_FILE)
    print(f"Trained on {len(data):,} texts, and wrote {HEAD_FILE}.")


if __name__ == "__main__":
    main()
