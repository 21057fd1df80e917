import assert from "node:assert/strict";
import { test } from "node:test";
import { RELEASE, versionWarning } from "../src/version";

test("only an older server gets a warning, which names both versions", () => {
  const warning = versionWarning("0.1.0", "/bin/tenon") ?? "";
  assert.ok(warning.includes(`${RELEASE}, but /bin/tenon is 0.1.0. Upgrade`));
  for (const release of [RELEASE, "100.0.0", undefined])
    assert.equal(versionWarning(release, "/bin/tenon"), undefined);
});
