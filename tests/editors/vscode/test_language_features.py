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
    fix = code.page.locator(".action-widget").get_by_text("Tenon: fix Type 'string'")
    code.keyboard.press("Control+.")
    expect(fix).to_be_visible()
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
        call("find_references", path="shapes.ts", line=1, symbol="area"),
        call("find_references", path="notes.txt", line=1, symbol="area"),
        call("rename_symbol", path="shapes.ts", line=1, symbol="area", new_name="surface"),
        done("Renamed."),
    )
    code.say("Rename it")
    expect(code.chat.get_by_text("Renamed.", exact=True)).to_be_visible()
    definition, references, unserved, renamed = (request.result for request in code.service.requests[-4:])
    assert "shapes.ts:1" in definition.text
    assert "room.ts:3" in references.text and "hall.ts:3" in references.text
    assert unserved.is_error and "search_files" in unserved.text
    assert "`area` also occurs in " in renamed.text and "notes.txt" in renamed.text
    for name in ("shapes.ts", "room.ts", "hall.ts"):
        assert code.disk(name) == WINDOW["files"][name].replace("area", "surface").encode()
