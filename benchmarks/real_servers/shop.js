// The same shop for Node.js, with a log in JSON. A file in FAULTS switches a fault on.
const fs = require("fs"), http = require("http");
const Redis = require("ioredis"), mqtt = require("mqtt"), pg = require("pg");

const { FAULTS, PORT, DATABASE_PORT, CACHE_PORT, BROKER_PORT, RATES_PORT } = process.env;
const isOn = (fault) => fs.existsSync(`${FAULTS}/${fault}`);
const log = (level, msg, more) => console.log(JSON.stringify({ level, time: Date.now(), msg, ...more }));
const failure = (error) => ({ err: { type: error.name, message: error.message, stack: error.stack } });
const cache = new Redis(CACHE_PORT, "127.0.0.1", { commandTimeout: 1000, maxRetriesPerRequest: 1 });
cache.on("error", (error) => log(50, "cache error", failure(error)));
const hoard = [];

async function pay(number) {
  const reply = await fetch(`http://127.0.0.1:${RATES_PORT}/rate/${number}`, { signal: AbortSignal.timeout(2000) });
  if (!reply.ok) throw new Error(`Request to ${reply.url} failed with status code ${reply.status}`);
  const database = new pg.Client({
    host: "127.0.0.1", port: DATABASE_PORT, user: "shop", password: "first", connectionTimeoutMillis: 2000,
  });
  await database.connect();
  await database.query("INSERT INTO sales (item) VALUES ($1)", [number]).finally(() => database.end());
  const broker = await mqtt.connectAsync(`mqtt://127.0.0.1:${BROKER_PORT}`, { reconnectPeriod: 0 }, false);
  await broker.publishAsync("sales", number).finally(() => broker.end());
  return (isOn("bug") ? undefined : { total: 1 }).total;
}

http.createServer(async (request, response) => {
  const started = Date.now(), [, route, number] = request.url.split("/");
  if (isOn("leak")) hoard.push(new Array(1e6).fill(0));
  try {
    await (route === "pay" ? pay(number) : cache.set(`basket${number}`, "1"));
  } catch (error) {
    response.statusCode = 500;
    log(50, "request failed", failure(error));
  }
  response.end();
  log(30, "request completed", { url: request.url, statusCode: response.statusCode, responseTime: Date.now() - started });
}).listen(PORT, "127.0.0.1", () => log(30, `listening on 127.0.0.1:${PORT}`));
