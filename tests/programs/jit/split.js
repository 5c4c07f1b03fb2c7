// Prints its id, and the CPU seconds of each of its three parts.
const { deflateSync } = require("node:zlib");

const text = Buffer.from(Array.from({ length: 20000 }, (_, i) => (i * i) % 977).join(" "));

function light() {
  let x = 1;
  for (let i = 0; i < 2e6; i++) x = (Math.imul(x, 31) + i) | 0;
  return x;
}

function heavy() {
  let x = 1;
  for (let i = 0; i < 2e6; i++) x = (Math.imul(x, 33) ^ i) | 0;
  return x;
}

function squeeze() {
  return deflateSync(text).length;
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function measure(part, seconds) {
  const start = cpuSeconds();
  while (cpuSeconds() - start < seconds) part();
  return cpuSeconds() - start;
}

const seconds = [measure(light, 0.2), measure(heavy, 0.6), measure(squeeze, 0.3)];
process.stdout.write(`${process.pid} ${seconds.join(" ")}\n`);
