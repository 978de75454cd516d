"""Asking before moderation's classifier is downloaded."""

from client.setup.progress import Declined, Reporter
from shared.errors import Unavailable
from shared.moderation import encoder
from shared.settings import Settings


def as_agreed(settings: Settings, reporter: Reporter) -> Settings:
    """The settings for a manager, which downloads the classifier unless they turn it off."""
    if not settings.classifier or encoder.is_downloaded(settings):
        return settings
    try:
        reporter.announce_download(f"Moderation's classifier, {encoder.REPOSITORY}, is a 24 MB download.")
    except Declined:
        reporter.say("Moderation goes without it this time. HOMECREW_CLASSIFIER=off stops the question.")
        return settings.model_copy(update={"classifier": False})
    return settings


async def fetch_classifier(settings: Settings, reporter: Reporter) -> None:
    if encoder.is_downloaded(settings) or not as_agreed(settings, reporter).classifier:
        return
    try:
        with reporter.working("Downloading the classifier."):
            await encoder.ensure_encoder(settings)
    except Unavailable as error:
        # The team works without it, and the manager tries again.
        reporter.say(str(error))
