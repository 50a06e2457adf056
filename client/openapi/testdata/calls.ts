// Calls of the four real documents' tools. Each marked line must fail to type-check.
export async function calls() {
  const pets = await petstore.findPetsByStatus({ status: "sold" });
  const name: string = pets[0].name;
  await petstore.addPet({ body: { name, photoUrls: [] } });
  await petstore.uploadFile({ petId: 7, body: new Uint8Array(1) });
  // @ts-expect-error: no such status
  await petstore.findPetsByStatus({ status: "eaten" });
  // @ts-expect-error: photoUrls is required
  await petstore.addPet({ body: { name } });

  const { Id } = await docker.ContainerCreate({ name, body: { Image: "debian", Cmd: ["true"] } });
  const archive: Uint8Array = await docker.ImageGet({ name });
  await docker.ImageLoad({ body: archive });
  // @ts-expect-error: a list of strings
  await docker.ContainerCreate({ body: { Cmd: 7 } });
  // @ts-expect-error: no such parameter
  await docker.ContainerStart({ id: Id, force: true });

  const message = await discord.create_message({ channel_id: "1", body: { content: "hello" } });
  const author: string = message.author.username;
  // @ts-expect-error: the channel is required
  await discord.create_message({ body: { content: author } });
  // @ts-expect-error: no such field in the result
  void message.writer;

  const sent = await twilio.CreateMessage({ AccountSid: "AC", body: { To: "+1", MediaUrl: ["https://example.com"] } });
  const sid: string | null | undefined = sent.sid;
  // @ts-expect-error: To is required
  await twilio.CreateMessage({ AccountSid: "AC", body: { Body: "hello" } });
  // @ts-expect-error: a number
  await twilio.ListMessage({ AccountSid: "AC", PageSize: sid });
}
