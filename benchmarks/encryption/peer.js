// A manager made of nothing but the didcomm-node library: node peer.js SETUP_AS_JSON
const { randomUUID } = require("node:crypto");
const { Message } = require("didcomm-node");

const { url, manager, agent, content } = JSON.parse(process.argv[2]);
const jwk = (halves) => ({ kty: "OKP", crv: "X25519", ...halves });

const documents = {
  async resolve(did) {
    const { kid, x } = [manager, agent].find((one) => one.did === did);
    const method = { id: kid, type: "JsonWebKey2020", controller: did, publicKeyJwk: jwk({ x }) };
    return { id: did, keyAgreement: [kid], authentication: [], verificationMethod: [method], service: [] };
  },
};
const secrets = {
  get_secret: async (id) => ({ id, type: "JsonWebKey2020", privateKeyJwk: jwk({ x: manager.x, d: manager.d }) }),
  find_secrets: async (ids) => ids.filter((id) => id === manager.kid),
};

async function call(body) {
  const id = randomUUID();
  const created_time = Math.floor(Date.now() / 1000);
  const message = new Message({
    id,
    typ: "application/didcomm-plain+json",
    type: "urn:homecrew:link/1.0/call",
    from: manager.did,
    to: [agent.did],
    created_time,
    expires_time: created_time + 60,
    body,
  });
  const [sealed] = await message.pack_encrypted(agent.did, manager.did, null, documents, secrets, { forward: false });
  const response = await fetch(`${url}/didcomm`, { method: "POST", body: sealed });
  if (!response.ok) throw new Error(await response.text());
  const pieces = [];
  for (const line of (await response.text()).trim().split("\n")) {
    const [answer, about] = await Message.unpack(line, documents, secrets, {});
    const { thid, body: piece } = answer.as_value();
    if (!about.authenticated || about.encrypted_from_kid !== agent.kid || thid !== id) {
      throw new Error(`Not the agent's answer: ${JSON.stringify(about)}`);
    }
    pieces.push(piece);
  }
  return pieces;
}

(async () => {
  const [{ epoch }] = await call({ epoch: "", method: "GET", path: "/status" });
  const message = JSON.stringify({ from: "user", to: "agent-qwen", performative: "query", content });
  console.log(JSON.stringify(await call({ epoch, method: "POST", path: "/message?pieces", content: message })));
})();
