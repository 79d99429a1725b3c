// Node loads this before an agent. Some clients read no variable for their address, such as the Vercel AI SDK's for
// Google, so a `fetch` from a vendor goes to the run's endpoint, and any other way there is closed.
const dns = require("node:dns");

const { RUNTHROUGH_MODEL_URL, RUNTHROUGH_VENDORS, RUNTHROUGH_PROXY, RUNTHROUGH_EARLIER_PROXY } = process.env;
const vendors = new RegExp(`^(?:${RUNTHROUGH_VENDORS})$`, "i");

// Node's clients do not all know how to ask a proxy for a tunnel.
for (const name of ["HTTPS_PROXY", "https_proxy"]) {
  if (process.env[name] !== RUNTHROUGH_PROXY) continue;
  if (RUNTHROUGH_EARLIER_PROXY) process.env[name] = RUNTHROUGH_EARLIER_PROXY;
  else delete process.env[name];
}

const ownFetch = globalThis.fetch;
/** @type {typeof fetch} */
globalThis.fetch = async (input, options) => {
  const url = new URL(input instanceof Request ? input.url : input);
  if (!vendors.test(url.hostname)) return ownFetch(input, options);
  const served = RUNTHROUGH_MODEL_URL + url.pathname + url.search;
  // A dispatcher would lead to the agent's own proxy.
  const direct = Object.fromEntries(Object.entries(options ?? {}).filter(([name]) => name !== "dispatcher"));
  return ownFetch(input instanceof Request ? new Request(served, input) : served, direct);
};

dns.lookup = new Proxy(dns.lookup, {
  apply(lookUp, self, [host, ...rest]) {
    if (!vendors.test(host)) return Reflect.apply(lookUp, self, [host, ...rest]);
    process.nextTick(rest.at(-1), new Error(`Runthrough serves this run's model, so ${host} is not reached`));
  },
});
