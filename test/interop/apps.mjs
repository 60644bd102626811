// Puts a host of app views at the service of a Go test: the TypeScript client, the official
// AppBridge and headless Chromium. It takes its settings as one JSON argument, reads an order
// per line and prints an answer per line, as driver.mjs does.
//
// The bridge runs here and the page relays its messages, so that nothing has to be bundled
// and the browser needs no network.
import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { AppBridge, RESOURCE_MIME_TYPE } from '@modelcontextprotocol/ext-apps/app-bridge';
import { chromium } from 'playwright-core';

const { url, executablePath } = JSON.parse(process.argv[2]);
const say = (message) => console.log(JSON.stringify(message));
const identity = { name: 'host', version: '1' };

// The specification's policy for a view that declares none.
const policy = "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

// A frame made from srcdoc inherits the policy of its page.
const hostPage = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="${policy}">
<body style="display: inline-flex; align-items: start; gap: 12px; margin: 0; padding: 4px">`;

const client = new Client(identity, {
  capabilities: { extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: [RESOURCE_MIME_TYPE] } } },
});
await client.connect(new StreamableHTTPClientTransport(new URL(url)));

const browser = await chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND'] });
const page = await browser.newPage({ offline: true, locale: 'en-US', deviceScaleFactor: 2 });

// problems holds what no view should cause: errors, breaches of the policy and requests.
const problems = [];
page.on('pageerror', (error) => problems.push(error.message));
page.on('request', (request) => problems.push(`a request for ${request.url()}`));
page.on('console', (message) => {
  if (message.type() === 'error') problems.push(message.text());
});

// views holds the bridge, the transport and the iframe of each view, by its number.
const views = [];
await page.exposeFunction('toBridge', (view, message) => views[view].transport.onmessage(message));
await page.setContent(hostPage);

// addFrame runs in the page.
function addFrame(view) {
  const iframe = document.createElement('iframe');
  iframe.sandbox = 'allow-scripts';
  iframe.style = 'width: 340px; height: 40px; border: 1px solid #c5cad1; border-radius: 10px';
  addEventListener('message', ({ source, data }) => {
    if (source === iframe.contentWindow) window.toBridge(view, data);
  });
  return iframe;
}

// load runs in the page.
function load(iframe, html) {
  iframe.srcdoc = html;
  document.body.append(iframe);
}

// describe runs in a view. It first waits for any image, whose handlers could run a script.
async function describe() {
  await Promise.allSettled([...document.images].map((image) => image.decode()));
  return {
    text: document.body.innerText.replace(/\s+/g, ' '),
    title: document.title,
    background: getComputedStyle(document.body).backgroundColor,
  };
}

const orders = {
  client: (method, ...args) => client[method](...args),
  bridge: (view, method, ...args) => views[view].bridge[method](...args),

  // open loads a view in a sandboxed frame, and returns its number once it has initialized.
  async open(html, hostContext) {
    const view = views.length;
    const iframe = await page.evaluateHandle(addFrame, view);
    const transport = {
      start: async () => {},
      close: async () => {},
      send: (message) => iframe.evaluate((to, data) => to.contentWindow.postMessage(data, '*'), message),
    };
    const bridge = new AppBridge(null, identity, {}, { hostContext });
    views.push({ bridge, transport, iframe });
    bridge.onerror = (error) => problems.push(error.message);
    bridge.onsizechange = ({ height }) => iframe.evaluate((to, pixels) => { to.style.height = `${pixels}px`; }, height);
    const initialized = new Promise((resolve) => { bridge.oninitialized = resolve; });
    await bridge.connect(transport);
    await iframe.evaluate(load, html);
    await initialized;
    await bridge.sendToolInput({ arguments: {} });
    return view;
  },

  // look describes a view once it has handled all earlier messages and its frame fits it.
  async look(view) {
    const { bridge, iframe } = views[view];
    await bridge.request({ method: 'ping' });
    const frame = await iframe.contentFrame();
    await frame.waitForFunction(() => innerHeight === Math.ceil(document.documentElement.getBoundingClientRect().height));
    return { ...(await frame.evaluate(describe)), problems };
  },

  // post sends one view a message from another.
  async post(from, to, message) {
    const frame = await views[from].iframe.contentFrame();
    await frame.evaluate(([target, data]) => parent.frames[target].postMessage(data, '*'), [to, message]);
  },

  async picture(path) {
    await page.locator('body').screenshot({ path, omitBackground: true });
  },
};

say({ version: client.getNegotiatedProtocolVersion() });
for await (const line of createInterface({ input: process.stdin })) {
  const { method, args } = JSON.parse(line);
  try {
    say({ result: (await orders[method](...args)) ?? {} });
  } catch (error) {
    say({ error: error.message });
  }
}
await browser.close();
await client.close();
