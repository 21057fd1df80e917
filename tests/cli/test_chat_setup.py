"""Setting up and trusting without leaving the terminal's chat."""

import json
import re

from support import Reply


def test_an_error_leads_to_the_setup_and_a_skipped_hook_to_trust(project, chat, compatible):
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    project.write(".tenon/hooks.json", json.dumps({"hooks": hooks}))
    project.configure(provider="compatible")
    compatible.script(Reply("OK"), Reply("From the new service."))
    window = chat(size=(100, 50))
    window.enter("Hello")
    window.see("/trust does that here")
    window.see("/setup changes the provider")
    window.see_input("> Hello")
    window.press("C-u")
    window.enter("/setup")
    for question, answer in [("Provider [", "compatible"), ("Model (", "m"), ("URL:", compatible.url)]:
        window.see(question)
        window.enter(answer)
    window.see("API key")
    window.press("Enter")
    window.see("Open editors")
    window.see_input(">")
    assert window.screen.index("> /setup") < window.screen.index("1. anthropic")
    window.enter("/trust")
    window.see("UserPromptSubmit: touch ran")
    window.until(lambda: re.search("/trust [0-9a-f]{32}", window.screen), "the draft")
    window.press("Enter")
    window.see("Trusted .tenon/hooks.json")
    window.enter("Hello again")
    window.see("From the new service.")
    assert project.exists("ran")
