const routes = new Map();

export default {
  async fetch(request) {
    if (request.method === "PUT") {
      const path = `/${routes.size}`;
      routes.set(new URL(path, request.url).href, await request.json());
      return new Response(path);
    }
    const init = { method: "POST", headers: request.headers, body: await request.arrayBuffer() };
    await Promise.all(routes.get(request.url).map(async (url) => (await fetch(url, init)).text()));
    return new Response("ok");
  },
};
