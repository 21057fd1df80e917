"""What the tests share. `conftest.py` makes the fixtures `service`, `project` and `drive` from it."""

from support.driver import Driver
from support.editor import FakeEditor, FakeLanguageServers
from support.programs import alive, kill, require
from support.project import TENON, Project
from support.replies import HttpError, Reply, Think, block, call, done, edit
from support.requests import Request, Result
from support.service import Service
from support.waiting import eventually, wait_for

__all__ = [
    "TENON",
    "Driver",
    "FakeEditor",
    "FakeLanguageServers",
    "HttpError",
    "Project",
    "Reply",
    "Request",
    "Result",
    "Service",
    "Think",
    "alive",
    "block",
    "call",
    "done",
    "edit",
    "eventually",
    "kill",
    "require",
    "wait_for",
]
