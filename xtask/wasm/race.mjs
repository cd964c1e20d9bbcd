// Times a model in acl and in onnxruntime-web, in turns and on one thread:
// node race.mjs MODULE PEER_FOLDER MODEL_FOLDER ROUNDS

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { cpus } from "node:os";
import { basename, join } from "node:path";

/** How far an output may be from the expected one, relative to its largest element. */
const TOLERANCE = 1e-4;
/** V8 compiles a function well only once it is hot, and does so in the background. */
const WARM_UP_MILLISECONDS = 3000;

const [modulePath, peerFolder, modelFolder, rounds] = process.argv.slice(2);

/** The one tensor of a safetensors file. */
function readTensor(file) {
  const bytes = readFileSync(join(modelFolder, file));
  const start = 8 + Number(bytes.readBigUInt64LE(0));
  const tensors = Object.entries(JSON.parse(bytes.toString("utf8", 8, start)));
  const [name, { dtype, shape }] = tensors[0];
  if (tensors.length > 1 || dtype !== "F32") throw new Error(`${file} must hold one f32 tensor`);
  return { name, shape, values: new Float32Array(Uint8Array.from(bytes.subarray(start)).buffer) };
}

// Each engine's run copies the input into its memory and the output out of it.

function loadAcl(model, input) {
  const fail = (message, len) => {
    throw new Error(`acl: ${Buffer.from(acl.memory.buffer, message >>> 0, len)}`);
  };
  const module = new WebAssembly.Module(readFileSync(modulePath));
  const acl = new WebAssembly.Instance(module, { host: { fail } }).exports;
  const write = (array, start) =>
    new array.constructor(acl.memory.buffer, start >>> 0, array.length).set(array);
  const lend = (array) => {
    const start = acl.allocate(array.byteLength);
    write(array, start);
    return [start, array.length];
  };
  const name = new TextEncoder().encode(input.name);
  const runner = acl.load(...lend(model), ...lend(name), ...lend(Uint32Array.from(input.shape)));
  return () => {
    write(input.values, acl.input(runner));
    const len = acl.run(runner);
    return new Float32Array(acl.memory.buffer, acl.output(runner) >>> 0, len).slice();
  };
}

async function loadPeer(model, input) {
  const ort = createRequire(join(peerFolder, "package.json"))("onnxruntime-web");
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model, { executionProviders: ["wasm"] });
  const feeds = { [input.name]: new ort.Tensor("float32", input.values, input.shape) };
  return async () => (await session.run(feeds))[session.outputNames[0]].data;
}

function check(engine, found, expected) {
  const bound = TOLERANCE * expected.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const wrong = expected.findIndex((x, at) => !(Math.abs(found[at] - x) <= bound));
  if (wrong >= 0) {
    throw new Error(`${engine}: element ${wrong} is ${found[wrong]}, not ${expected[wrong]}`);
  }
}

const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

const model = new Uint8Array(readFileSync(join(modelFolder, "model.onnx")));
const [input, expected] = ["inputs.safetensors", "expected.safetensors"].map(readTensor);
const engines = [
  { name: "acl", run: loadAcl(model, input), times: [] },
  { name: "onnxruntime-web", run: await loadPeer(model, input), times: [] },
];

for (const { run } of engines) {
  const end = performance.now() + WARM_UP_MILLISECONDS;
  while (performance.now() < end) await run();
}
for (let round = 0; round < Number(rounds); round++) {
  for (const { name, run, times } of engines) {
    const start = performance.now();
    const output = await run();
    times.push(performance.now() - start);
    check(name, output, expected.values);
  }
}

console.log(`${basename(modelFolder)} on one thread of ${cpus()[0]?.model}, Node ${process.version}`);
for (const { name, times } of engines) {
  const [middle, least] = [median(times), Math.min(...times)].map((time) => time.toFixed(1));
  console.log(`${name.padEnd(16)} median ${middle} ms, least ${least} ms`);
}
const [own, peer] = engines.map(({ times }) => times);
const ratio = median(peer.map((time, round) => time / own[round]));
console.log(`onnxruntime-web takes ${ratio.toFixed(2)} times as long as acl. Both outputs are right.`);
