// Cargo's runner for tests that were built with harness.rs: node test.mjs MODULE [FILTER...]
//
// A panic leaves an instance in no state to go on, so each test gets its own.

import { readFileSync } from "node:fs";

const [path, ...filters] = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(path));

/** Runs the tests for which `takes` is true, and returns the reasons for any failure. */
function runTests(takes) {
  const failures = [];
  const text = (start, len) => Buffer.from(exports.memory.buffer, start >>> 0, len).toString();
  const harness = {
    offer: (name, len, isIgnored, shouldPanic) =>
      takes({ name: text(name, len), isIgnored, shouldPanic }),
    fail: (message, len) => failures.push(text(message, len)),
  };
  const { exports } = new WebAssembly.Instance(module, { harness });
  try {
    exports.main(0, 0);
  } catch (trap) {
    failures.push(trap.stack);
  }
  return failures;
}

const tests = [];
const unlisted = runTests((test) => {
  if (filters.length === 0 || filters.some((part) => test.name.includes(part))) tests.push(test);
  return false;
});
if (unlisted.length > 0) throw new Error(`cannot list the tests: ${unlisted.join("\n")}`);

const counts = { ok: 0, FAILED: 0, ignored: 0 };
for (const { name, isIgnored, shouldPanic } of tests) {
  process.stdout.write(`test ${name} ... `);
  const failures = isIgnored ? [] : runTests((test) => test.name === name);
  const passed = shouldPanic ? failures[0]?.startsWith("panicked") : failures.length === 0;
  const outcome = isIgnored ? "ignored" : passed ? "ok" : "FAILED";
  counts[outcome] += 1;
  console.log([outcome, ...(outcome === "FAILED" ? failures : [])].join("\n"));
}
console.log(`\n${counts.ok} passed; ${counts.FAILED} failed; ${counts.ignored} ignored\n`);
process.exitCode = counts.FAILED > 0 ? 1 : 0;
