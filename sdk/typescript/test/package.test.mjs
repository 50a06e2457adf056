import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { folder, here, startFleet } from "./support.mjs";

test("the packed package finishes a refund in a new process", async (t) => {
  const app = folder();
  const run = async (command, ...args) => (await promisify(execFile)(command, args, { cwd: app })).stdout.trim();
  writeFileSync(join(app, "package.json"), "{}");
  copyFileSync(here("fixtures/job.mjs"), join(app, "job.mjs"));
  // `npm test` has just built it, and another build would rewrite files that other tests are loading.
  const tarball = await run("npm", "pack", "--silent", "--ignore-scripts", here(".."));
  await run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${tarball}`);

  const fleet = await startFleet();
  t.after(fleet.stop);
  for (const [store, ...server] of [["embedded"], ["fleet", fleet.server]]) {
    assert.equal(await run(process.execPath, "job.mjs", "start", store, ...server), '[42,"PAUSED",[{"order":7}]]');
    assert.equal(await run(process.execPath, "job.mjs", "finish", store, ...server), '["refunded 7"]');
    assert.equal(readFileSync(join(app, `${store}.refunds`), "utf8"), "7\n");
  }
  if (process.features.require_module) assert.equal(await run(process.execPath, "-p", "typeof require('paddock-sdk').Paddock.start"), "function");
});
