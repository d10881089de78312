// Reads COUNT events with Microsoft's client, and prints a line for each: the named FIELDS of its
// body, or else all that the client knows of it.
//
//     NODE_PATH=... CONNECTION=... node eventhubs_client.js COUNT [FIELD]...
const { EventHubConsumerClient, earliestEventPosition } = require("@azure/event-hubs");

const [count, ...fields] = process.argv.slice(2);
const client = new EventHubConsumerClient("$Default", process.env.CONNECTION, {
  retryOptions: { maxRetries: 0 },
});
let left = Number(count);

function record(event, partition) {
  if (fields.length) return Object.fromEntries(fields.map((name) => [name, event.body[name]]));
  return { partition: Number(partition), ...event };
}

function fail(error) {
  console.error(error.message);
  process.exit(1);
}

const handlers = {
  async processEvents(events, { partitionId }) {
    const lines = events.map((event) => JSON.stringify(record(event, partitionId)) + "\n");
    const done = (left -= events.length) <= 0;
    process.stdout.write(lines.join(""), () => done && process.exit(0));
  },
  processError: fail,
};

async function main() {
  for (const id of await client.getPartitionIds()) {
    const { lastEnqueuedSequenceNumber: last, beginningSequenceNumber: first, isEmpty } =
      await client.getPartitionProperties(id);
    if (isEmpty) continue;
    client.subscribe(id, handlers, {
      startPosition: earliestEventPosition,
      maxBatchSize: Math.min(500, last - first + 1),
      maxWaitTimeInSeconds: 0.05,
    });
  }
}

main().catch(fail);
