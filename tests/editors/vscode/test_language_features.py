"""With VS Code's own TypeScript extension as the user's language server."""

from playwright.sync_api import expect

from support import HttpError, call, done, edit

WINDOW = {
    "settings": {"tenon.autoApprove": ["read", "edit"], "editor.quickSuggestions": None},
    "files": {
        "tsconfig.json": {"compilerOptions": {"strict": True}},
        "shapes.ts": "export function area(w: number, h: number): number {\n  return w * h;\n}\n",
        "room.ts": 'import { area } from "./shapes";\n\nconsole.log("😀 面积", area(2, 3));\n',
        "hall.ts": 'import * as shapes from "./shapes";\r\n\r\nshapes.area(4, 5);\r\n',
    },
}


def test_ghost_text_is_switched_on_and_accepted(code):
    code.service.script(lambda request: "return w * h", *[""] * 10)
    code.open("ghost.py", "def area(w, h):\n")
    code.keyboard.press("Control+End")
    code.status.click()
    expect(code.status).to_contain_text("suggestions on")
    code.page.locator(".editor-instance .view-lines").click()
    code.keyboard.insert_text("    ret")
    expect(code.page.locator(".ghost-text-decoration, .ghost-text").first).to_be_visible()
    code.keyboard.press("Tab")
    expect(code.page.locator(".ghost-text-decoration, .ghost-text")).to_have_count(0)
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("ghost.py") == b"def area(w, h):\n    return w * h")
    code.status.click()
    expect(code.status).to_contain_text("suggestions off")


def test_tab_takes_the_ghost_text_although_the_completion_list_is_open(code):
    code.service.script(*["total_width * 2"] * 20)
    code.open("listed.py", "total_width = 1\ndouble = ")
    code.status.click()
    expect(code.status).to_contain_text("suggestions on")
    code.page.locator(".editor-instance .view-lines").click()
    code.keyboard.press("Control+End")
    code.keyboard.type("tot", delay=50)
    listed = code.page.locator(".suggest-widget.visible")
    expect(listed).to_contain_text("total_width")
    expect(code.page.locator(".editor-instance .view-lines")).to_contain_text("total_width * 2")
    code.keyboard.press("Tab")
    expect(listed).to_be_hidden()
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("listed.py") == b"total_width = 1\ndouble = total_width * 2")
    code.status.click()
    expect(code.status).to_contain_text("suggestions off")


def test_a_services_error_makes_no_link_in_a_notification(code):
    code.service.script(*[HttpError(403, "see [here](command:tenon.restart)")] * 5)
    code.open("refused.py", "x = \n")
    code.keyboard.press("End")
    code.command("Trigger Inline Suggestion")
    expect(code.toasts.filter(has_text="No suggestions")).to_contain_text("(command:tenon.restart)")
    code.command("Notifications: Clear All Notifications")


def test_a_quick_fix_gets_the_diagnostic_and_the_model_hears_of_a_new_one(code):
    before = len(code.service.requests)
    code.open("wrong.ts", 'export const size: number = "big";\n')
    expect(code.page.locator(".squiggly-error")).to_be_visible()
    code.service.script(edit("wrong.ts", '"big";', "[2];"), edit("wrong.ts", "[2];", "2;"), done("Fixed."))
    for _ in "export const s":
        code.keyboard.press("ArrowRight")
    code.code_action("Tenon: fix Type 'string'")
    code.keyboard.press("Enter")
    expect(code.chat.get_by_text("Fixed.", exact=True)).to_be_visible()
    asked, after_wrong, after_right = code.service.requests[before:]
    assert "Type 'string' is not assignable to type 'number'" in asked.text
    assert [
        "wrong.ts:1: error: Type 'number[]'" in line for line in after_wrong.section("New Diagnostics")
    ] == [True]
    assert after_right.section("New Diagnostics") is None
    assert code.disk("wrong.ts") == b"export const size: number = 2;\n"


def test_typescript_files_without_a_tab_are_checked(code):
    code.project.write("closed.ts", 'export const old: number = "old";\n\n\nexport const size: number = 1;\n')
    _, edited, created, clean = code.run(
        edit("closed.ts", "size: number = 1;", "size: number = [1];"),
        call("write_to_file", path="fresh.ts", content="export const flag: boolean = 5;\n"),
        call("write_to_file", path="clean.ts", content="export const fine = 5;\n"),
    )
    assert ["closed.ts:4: error: Type 'number[]'" in line for line in edited.section("New Diagnostics")] == [
        True
    ]
    assert "fresh.ts:1: error: Type 'number'" in created.news
    assert clean.section("New Diagnostics") is None
    expect(code.page.locator(".tabs-container .tab")).to_have_count(0)


def test_symbols_are_found_and_renamed_across_files(code):
    code.project.write("notes.txt", "area\n")
    code.open("shapes.ts")
    area = {"path": "room.ts", "line": 3, "symbol": "area"}
    code.service.script(
        call("find_definition", **area),
        call("find_definition", path="room.ts", line=3, symbol="log"),
        call("find_references", path="shapes.ts", line=1, symbol="area"),
        call("find_references", path="notes.txt", line=1, symbol="area"),
        call("rename_symbol", path="shapes.ts", line=1, symbol="area", new_name="surface"),
        done("Renamed."),
    )
    code.say("Rename it")
    expect(code.chat.get_by_text("Renamed.", exact=True)).to_be_visible()
    results = [request.result for request in code.service.requests[-5:]]
    definition, library, references, unserved, renamed = results
    assert "shapes.ts:1" in definition.text and "return w * h;" in definition.text
    assert "lib.dom.d.ts" in library.text and "log(...data: any[]): void;" in library.text
    assert "room.ts:3" in references.text and "hall.ts:3" in references.text
    assert unserved.is_error and "search_files" in unserved.text
    assert "`area` also occurs in " in renamed.text and "notes.txt" in renamed.text
    for name in ("shapes.ts", "room.ts", "hall.ts"):
        assert code.disk(name) == WINDOW["files"][name].replace("area", "surface").encode()


def test_a_broken_caller_reaches_the_model_whichever_files_have_tabs(code, chat):
    def answer(request):
        if "still checking" not in request.news:
            return done(f"Done with {layout}.")
        # On a slow machine, the report comes at the turn's end and sends the model back.
        code.service.script(answer)
        return done("Nothing so far.")

    layouts = {"both": ["price", "cart"], "edited": ["price"], "caller": ["cart"], "neither": []}
    for layout, in_tabs in layouts.items():
        name = f"price_{layout}"
        code.project.write(f"{name}.ts", f"export function {name}(net: number) {{\n  return net;\n}}\n")
        caller = f'import {{ {name} }} from "./{name}";\n\n{name}(1);\nexport const old: number = "old";\n'
        code.project.write(f"cart_{layout}.ts", caller)
        for stem in in_tabs:
            code.open(f"{stem}_{layout}.ts")
        code.service.script(edit(f"{name}.ts", "(net: number)", "(net: number, tax: number)"), answer)
        chat.say("Add the tax")
        chat.finishes(f"Done with {layout}.")
        # The caller's other error is older than the edit.
        heard = code.service.last.section("New Diagnostics")
        assert [line for line in heard if ": error: " in line] == [
            f"cart_{layout}.ts:3: error: Expected 2 arguments, but got 1. [ts]"
        ]
        expect(chat.log.locator(".receipt .warning").last).to_contain_text(f"cart_{layout}.ts:3")
        expect(code.page.locator(".tabs-container .tab")).to_have_count(len(in_tabs))
        code.close_editors()


def test_a_reviews_findings_are_fixed_or_dismissed_and_are_no_problems_for_the_model(code, chat):
    code.project.git("add", "-A")
    code.project.git("commit", "-qm", "Begin")
    code.open("pages.py", "first = 1\n\nlast = 9\n")
    code.service.script("pages.py:1: Off by one.\npages.py:3: A magic number.")
    chat.say("/review")
    chat.finishes("A magic number.")
    code.command("Problems: Focus on Problems View")
    findings = code.page.locator(".markers-panel .monaco-list-row", has_text="Tenon review")
    expect(findings).to_have_count(2)

    code.command("Tenon: New Task")
    expect(chat.view.get_by_text("What shall we work on?")).to_be_visible()
    code.service.script(call("find_references", path="pages.py", line=1, symbol="first"), done("Looked."))
    chat.say("Look at @problems")
    chat.finishes("Looked.")
    assert "Off by one" not in code.service.last.text
    assert code.service.last.result.is_error  # A finding must not make Python pass for a served language.

    def open_actions(finding):
        code.keyboard.press("Escape")
        findings.filter(has_text=finding).dblclick()
        expect(code.page.locator(".editor-instance .monaco-editor.focused")).to_be_visible()
        expect(code.code_action(f'Tenon: Fix "{finding}"')).to_contain_class("focused")

    open_actions("A magic number.")
    code.keyboard.press("ArrowDown")
    expect(code.page.locator(".action-widget .focused")).to_contain_text("Tenon: Dismiss")
    code.keyboard.press("Enter")
    expect(findings).to_have_count(1)
    code.service.script(edit("pages.py", "first = 1", "first = 0"), done("Counted from zero."))
    open_actions("Off by one.")
    code.keyboard.press("Enter")
    chat.finishes("Counted from zero.")
    expect(findings).to_have_count(0)
    code.command("View: Toggle Panel Visibility")
