// Puts a TypeScript client at the service of a Go test. It takes its settings as
// one JSON argument, reads an order per line and prints an answer per line.
import { createInterface } from 'node:readline';

const { generation, modern, command, url, headers } = JSON.parse(process.argv[2]);
const say = (message) => console.log(JSON.stringify(message));
const heard = () => say({ notified: true });
const consent = async () => ({ action: 'accept', content: { confirm: true } });
const identity = { name: 'driver', version: '1' };
const capabilities = { elicitation: { form: {} } };

let client, Stdio, HTTP;
if (generation === 1) {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const types = await import('@modelcontextprotocol/sdk/types.js');
  ({ StdioClientTransport: Stdio } = await import('@modelcontextprotocol/sdk/client/stdio.js'));
  ({ StreamableHTTPClientTransport: HTTP } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js'));
  client = new Client(identity, { capabilities });
  client.setNotificationHandler(types.ToolListChangedNotificationSchema, heard);
  client.setRequestHandler(types.ElicitRequestSchema, consent);
} else {
  const v2 = await import('@modelcontextprotocol/client');
  ({ StdioClientTransport: Stdio } = await import('@modelcontextprotocol/client/stdio'));
  HTTP = v2.StreamableHTTPClientTransport;
  client = new v2.Client(identity, {
    capabilities,
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: heard } },
    ...(modern && { versionNegotiation: { mode: 'auto' } }),
  });
  client.setRequestHandler('elicitation/create', consent);
}

const transport = url
  ? new HTTP(new URL(url), { requestInit: { headers: headers ?? {} } })
  : new Stdio({ command: command[0], args: command.slice(1), stderr: 'ignore' });
// The first generation tells only its transport which version it agreed on.
let version;
const setVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => { version = agreed; setVersion?.(agreed); };
await client.connect(transport);
say({ version: client.getNegotiatedProtocolVersion?.() ?? version });

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  try {
    say({ result: order.name ? await client.callTool(order) : await client.listTools() });
  } catch (error) {
    say({ error: error.message });
  }
}
await client.close();
