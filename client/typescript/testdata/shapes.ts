t.tree({ label: "a", kids: [{ label: "b", kids: [] }] });
// @ts-expect-error
t.tree({ label: "a", kids: [{ label: "b", kids: [{ label: 1 }] }] });
// @ts-expect-error
t.tree();
t.json({ a: { b: 1 } });
// @ts-expect-error
t.json({ a: { b: "1" } });
t.loop("a");
t.tuple(["a"]);
t.tuple(["a", null]);
// @ts-expect-error
t.tuple(["a", 1, 2]);
t.oldTuple([-1, true, false]);
// @ts-expect-error
t.oldTuple([-1, 1]);
t.both({ a: "a", b: 1 });
// @ts-expect-error
t.both({ b: 1 });
t.either({ tags: ["a"] });
// @ts-expect-error
t.either({});
t.mixed({ name: "a", other: 1 });
// @ts-expect-error
t.mixed({ other: true });
t.keyed({ a: 1 });
// @ts-expect-error
t.keyed({ c: 1 });
t.conditional({ kind: "a", size: 1 });
// @ts-expect-error
t.conditional({ kind: "a", size: "1" });
t.literals("a\"\n\u2028`${x}");
t.literals(9007199254740993n);
t.literals({ "a b": true });
// @ts-expect-error
t.literals([2]);
t.nullable(null);
t.new();
// @ts-expect-error
t.new({ a: 1 });
t.delete({ "": "a", "x-y": 1, new: true });
t._2fa_code("a").then((answer) => answer.code.length);
t["2fa-code"]("a");
// @ts-expect-error
t["2fa-code"](1);
t.first("a");
t.second(1);
// @ts-expect-error
t.second("a");
t.hostile({ a: "a", b: "b", c: "c" });
// @ts-expect-error
t.escaped();

files.read({ at: new Date(), key: new Uint8Array(1), id: 1n }).then((bytes) => bytes.byteLength);
files.anything(1);
// @ts-expect-error
files.read({ at: 1 });

structs.one(1).then(structs.all);
repeats.tool0({ home: { city: "Oslo" }, colour: "cerulean" });
// @ts-expect-error
repeats.tool1(["grey"]);
other.tool0({ street: "1 Storgata" });
trees.tool1({ twigs: [{ twigs: [{ leaves: 1 }] }] });
cycles.tool0({ lead: { team: { lead: { id: "1" } } } });
cycles.tool2({ lead: { team: { lead: { id: 1 } } } });
// @ts-expect-error
cycles.tool2({ lead: { team: { lead: { id: "1" } } } });
