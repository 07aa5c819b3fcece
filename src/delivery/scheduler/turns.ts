// Whose turn it is, and when to look again, as pure functions over any number of queues.

/** The first of every list, then the second of every list, and so on. Reads only what is asked. */
export function* inTurn<Item>(lists: Iterable<Iterable<Item>>): Generator<Item> {
  let unfinished: Iterable<Iterator<Item>> = Iterator.from(lists).map((list) =>
    Iterator.from(list),
  );
  for (let left = 1; left > 0;) {
    const next: Iterator<Item>[] = [];
    for (const iterator of unfinished) {
      const { done, value } = iterator.next();
      if (done) continue;
      next.push(iterator);
      yield value;
    }
    unfinished = next;
    left = next.length;
  }
}

/** The job that the first queue with one to offer has, in the first share with such a queue. */
export function nextJob<Queue, Job>(
  shares: Iterable<Iterable<Queue>>,
  offer: (queue: Queue) => Job | undefined,
): Job | undefined {
  for (const share of shares) {
    for (const queue of share) {
      const job = offer(queue);
      if (job !== undefined) return job;
    }
  }
  return undefined;
}

export interface Wake {
  /** A job could go now. It waits for a slot or its payload, and the end of either wakes. */
  isOverdue: boolean;
  /** The earliest later time at which another could. */
  at: number;
}

/** `queuesAt` has the time from which each queue has a job that its own limits let go. */
export function nextWake(queuesAt: Iterable<number>, allowedAt: number, now: number): Wake {
  const wake = { isOverdue: false, at: Infinity };
  for (const queueAt of queuesAt) {
    const at = Math.max(queueAt, allowedAt);
    if (at <= now) wake.isOverdue = true;
    else wake.at = Math.min(wake.at, at);
  }
  return wake;
}
