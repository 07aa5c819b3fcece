import { createHash } from "node:crypto";

export const WANTED_TYPE = "invoice.paid";
const OPENING_BYTES = 70;

const token = (seed, length) =>
  createHash("sha256").update(`${seed}`).digest("hex").slice(0, length);

const lineItem = (position) => ({
  id: `il_${token(position, 16)}`,
  description: `${(position % 9) + 1} × Seat "${token(-position, 6)}"`,
  amount: 1900 + position * 7,
  proration: position % 3 === 0,
  period: { start: 1767225600 + position, end: 1769904000 + position },
  tags: ["eu", "b2b"],
});

function invoice(bytes) {
  const data = {
    object: "invoice",
    currency: "eur",
    total: 4200,
    paid: true,
    discount: null,
    hosted_url: `https://pay.example.com/i/${token("url", 24)}`,
    billing: { name: "Zoë Martin", email: "zoe@example.com", city: "Lyon", country: "FR" },
    lines: [],
    memo: "",
  };
  const sizeOf = (value) => Buffer.byteLength(JSON.stringify(value));
  let room = bytes - OPENING_BYTES - sizeOf(data);
  for (let item = lineItem(1); sizeOf(item) < room; item = lineItem(data.lines.length + 1)) {
    data.lines.push(item);
    room -= sizeOf(item) + 1;
  }
  data.memo = "Thank you for your business. ".repeat(10).slice(0, room);
  return data;
}

/**
 * Makes invoices of about `bytes`, each as two buffers: an opening of its own, and the rest, which
 * they share.
 */
export function invoices({
  bytes = 1024,
  keys = 1000,
  keyPrefix = "cus",
  typeOf = () => WANTED_TYPE,
}) {
  const rest = Buffer.from(`${JSON.stringify(invoice(bytes))}}`);
  return (number) => {
    const id = `evt_${((number * 2654435761) % 2 ** 32).toString(36)}`;
    // Scattered, as real ids are: their order says nothing of when they were sent.
    const customer = `${keyPrefix}_${(Math.imul(number % keys, 2654435761) >>> 0).toString(36)}`;
    const opening = `{"id":"${id}","type":"${typeOf(number)}","customer":"${customer}","data":`;
    return [Buffer.from(opening), rest];
  };
}
