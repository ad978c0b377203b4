// Ask ARI's evaluator, over NATS, whether a paper's numbers match some results.
//
//   npm ci && ARI_NATS_URL=nats://127.0.0.1:4222 node check-paper.mjs paper.tex results.json
//
// It prints the gate's report, and exits with 3 if a number is wrong. The messages are in api/asyncapi.json.
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { jetstream } from "@nats-io/jetstream";
import { connect, createInbox } from "@nats-io/transport-node";

const { ARI_NATS_URL = "nats://127.0.0.1:4222", ARI_NATS_USER: user, ARI_NATS_PASSWORD: pass } = process.env;
const inboxPrefix = `_INBOX_${user ?? "node"}`; // a lab's permissions give each account its own inboxes
const WAIT_MS = 30_000;
const ATTEMPTS = 4;

async function call(connection, service, operation, request) {
  const inbox = createInbox(inboxPrefix);
  const envelope = { task_id: `calls/${randomUUID()}`, operation, request, reply_to: inbox };
  const outcome = new Promise((resolve, reject) =>
    connection.subscribe(inbox, { max: 1, callback: (error, message) => (error ? reject(error) : resolve(message.json())) }),
  );
  // Delivery is at least once, and a task sent again under its id joins the first.
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await jetstream(connection).publish(`ari.v1.${service}.${operation}`, JSON.stringify(envelope));
    const heard = await Promise.race([outcome, new Promise((resolve) => setTimeout(resolve, WAIT_MS).unref())]);
    if (heard?.error) throw new Error(`${heard.error.code}: ${heard.error.message}`);
    if (heard) return heard.reply;
  }
  throw new Error(`no ${service} answered; is \`ari serve ${service}\` running?`);
}

const [paperFile, resultsFile] = process.argv.slice(2);
if (!resultsFile) {
  console.error("usage: node check-paper.mjs PAPER.tex RESULTS.json");
  process.exit(2);
}
const request = {
  mode: "warn",
  paper: await readFile(paperFile, "utf8"),
  results: JSON.parse(await readFile(resultsFile, "utf8")),
};
const connection = await connect({ servers: ARI_NATS_URL.split(","), user, pass, inboxPrefix });
try {
  const report = await call(connection, "evaluator", "claim_evidence_hard_gate", request);
  console.log(JSON.stringify(report, null, 2));
  process.exitCode = report.errors.length ? 3 : 0;
} finally {
  await connection.close();
}
