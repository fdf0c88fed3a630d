"""Keeps the agent from replacing a Django application's settings.

The agent adds its middleware to the settings while it loads, before manage.py or wsgi.py has said where they are. It
then configures empty ones, and the application's are never read. So it always gets empty ones, which are thrown away,
and its middleware joins the real ones when Django starts to serve.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"


def has_settings() -> bool:
    return "django.conf" in sys.modules and sys.modules["django.conf"].settings.configured


def discard_settings() -> list[str]:
    """Makes Django read its settings anew, and returns the middleware of the discarded ones."""
    from django.conf import global_settings, settings
    from django.utils.functional import empty

    middleware = list(settings.MIDDLEWARE)
    settings._wrapped = empty
    # The agent's entry went into the list of Django's defaults itself.
    global_settings.MIDDLEWARE = []
    return middleware


def add_when_serving(middleware: list[str]) -> None:
    from django.conf import settings
    from django.core.handlers.base import BaseHandler

    load_middleware = BaseHandler.load_middleware
    wish = os.environ.get("OTEL_PYTHON_DJANGO_MIDDLEWARE_POSITION", "")
    position = int(wish) if wish.isdecimal() else 0

    def load_with_agent(*arguments, **options):
        own = list(settings.MIDDLEWARE)
        settings.MIDDLEWARE = own[:position] + [name for name in middleware if name not in own] + own[position:]
        return load_middleware(*arguments, **options)

    BaseHandler.load_middleware = load_with_agent


@contextmanager
def settings_postponed() -> Iterator[None]:
    """Leaves the settings unread by the code inside, unless the application's sitecustomize has read them already."""
    if has_settings():
        yield
        return
    # Even settings that can be found may depend on what the application does first, such as reading a .env file.
    module = os.environ.pop(SETTINGS_VARIABLE, None)
    try:
        yield
    finally:
        if module is not None:
            os.environ[SETTINGS_VARIABLE] = module
        middleware = discard_settings() if has_settings() else []
    if middleware:
        add_when_serving(middleware)
