// Puts the TypeScript client's tasks extension at the service of a Go test. It takes a URL,
// reads an order per line and prints an answer per line, as driver.mjs does. An order names
// a method of the extension and its arguments.
import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';

const say = (message) => console.log(JSON.stringify(message));

const tasks = new TasksClientExtension();
const client = new Client({ name: 'driver', version: '1' }, {
  capabilities: { elicitation: { form: {} } },
  versionNegotiation: { mode: 'auto' },
  extensions: [tasks],
});
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));
// The client checks results against the output schemas that it has listed.
await client.listTools();
say({ version: client.getNegotiatedProtocolVersion() });

for await (const line of createInterface({ input: process.stdin })) {
  const { method, args } = JSON.parse(line);
  try {
    say({ result: (await tasks[method](...args)) ?? {} });
  } catch (error) {
    say({ error: error.message });
  }
}
await client.close();
