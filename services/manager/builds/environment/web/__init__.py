"""Web pages: their markup, their tests and the browser."""

from services.manager.builds.environment.web.markup import Markup
from services.manager.builds.environment.web.steps import GUIDE, QUOTED

__all__ = ["GUIDE", "QUOTED", "Markup"]
