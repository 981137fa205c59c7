// Draws a card for each group of events. Only a page of cards exists at a time, however many.
const CARDS_AT_ONCE = 30, FEW_MEMBERS = 6, MEMBERS_AT_ONCE = 120;
const REPLAY_MARGIN = 2;  // Seconds before and after an event.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const events = data.events.map((row) => {
  const event = { mark: "" };
  data.columns.forEach((name, column) => (event[name] = row[column]));
  event.recording = data.recordings[event.recording];
  return event;
});
let groups = [];  // The events that pass the filters, by group, the best of each first.
let painters = [];  // Each shows one pair of buttons' state.
let mayBeLost = false;

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const picture = (event, kind, number) => event.recording.folder + data.files[kind].replace("0", number);
const copyOf = (template) => byId(template).content.firstElementChild.cloneNode(true);

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function replayCommand(event) {
  const margin = event.isStill ? 0.05 : REPLAY_MARGIN;
  return [
    "ros2 launch suplid_ros suplid.launch.py",
    event.recording.bag,
    `start:=${Math.max(0, event.start - margin).toFixed(2)}`,
    `end:=${(event.end + margin).toFixed(2)}`,
    "loop:=true rviz:=true",
    ...data.arguments,
    ...(event.isStill ? ["frozen_after:=0"] : []),
  ].join(" ");
}

function passesFilters() {
  const [key, place, score, marked] = ["recording", "place", "score", "marked"].map((id) => byId(id).value);
  return (event) =>
    (!key || event.recording.key === key) &&
    (!place || event.onRoad === Number(place)) &&
    (!score || event.score >= Number(score)) &&
    (!marked || (event.mark || "none") === marked);
}

function filter() {
  const byNumber = new Map();
  const passing = events.filter(passesFilters());
  for (const event of passing) {
    if (!byNumber.has(event.group)) byNumber.set(event.group, []);
    byNumber.get(event.group).push(event);
  }
  groups = [...byNumber.values()].sort((a, b) => a[0].group - b[0].group);
  byId("shown").textContent = `${counted(groups.length, "card")}, with ${counted(passing.length, "event")}.`;
  byId("cards").replaceChildren();
  painters = [];
  addCards();
}

function addCards() {
  const start = byId("cards").children.length;
  byId("cards").append(...groups.slice(start, start + CARDS_AT_ONCE).map(makeCard));
  byId("more").hidden = start + CARDS_AT_ONCE >= groups.length;
  paint();
}

function makeCard(members) {
  const card = copyOf("card");
  card.querySelector(".number").textContent = `${members[0].group}.`;
  const recordings = new Set(members.map((event) => event.recording)).size;
  card.querySelector(".title").textContent = `${counted(members.length, "event")} in ${counted(recordings, "recording")}`;
  markWith(card.querySelector(".marking"), members);
  const code = card.querySelector(".command code");
  card.querySelector(".command button").onclick = () => navigator.clipboard.writeText(code.textContent);
  show(card, members[0]);

  // The least alike come first, so that a stray find is seen before its group is called normal.
  const others = members.slice(1).sort((a, b) => a.likeness - b.likeness);
  const listed = others.length ? [members[0], ...others] : [];
  const list = card.querySelector(".members"), all = card.querySelector(".all");
  function addMembers(count) {
    const start = list.children.length;
    list.append(...listed.slice(start, start + count).map((event) => makeMember(card, event)));
    const left = listed.length - list.children.length;
    [all.hidden, all.textContent] = [!left, `Show more of the other ${left.toLocaleString("en")}`];
  }
  addMembers(FEW_MEMBERS);
  all.onclick = () => {
    addMembers(MEMBERS_AT_ONCE);
    paint();
  };
  return card;
}

function makeMember(card, event) {
  const member = copyOf("member");
  member.querySelector("img").src = picture(event, "crop", event.id);
  member.querySelector(".pick").onclick = () => show(card, event);
  markWith(member.querySelector(".marking"), [event]);
  return member;
}

function show(card, event) {
  card.classList.toggle("on-road", Boolean(event.onRoad));
  card.querySelector(".crop").src = picture(event, "crop", event.id);
  const frame = card.querySelector(".frame");
  frame.href = frame.querySelector("img").src = picture(event, "frame", event.index);
  ["left", "top", "width", "height"].forEach((side, i) => (frame.querySelector("i").style[side] = `${event.box[i]}%`));
  card.querySelector(".strip").replaceChildren(
    ...["before", "after"].flatMap((when) => event[when].map((index) => makeContext(event, index, when))),
  );
  card.querySelector(".facts").textContent = [
    event.recording.name,
    event.isStill ? event.name : `${clock(event.start)} to ${clock(event.end)}, ${counted(event.frames, "frame")}`,
    `score ${event.score.toFixed(1)}`,
    `${event.onRoad ? "on" : "off"} the road`,
    ...(event.range === null ? [] : [`as near as ${event.range.toFixed(1)} m`]),
  ].join(" · ");
  card.querySelector(".command code").textContent = replayCommand(event);
}

function makeContext(event, index, when) {
  const figure = document.createElement("figure");
  const image = Object.assign(new Image(), { loading: "lazy", alt: "", src: picture(event, "context", index) });
  figure.append(image, Object.assign(document.createElement("figcaption"), { textContent: when }));
  return figure;
}

// A group's buttons leave alone the events that were given the other mark, unless all were.
function markWith(buttons, members) {
  for (const button of buttons.children) {
    const mark = button.dataset.mark;
    button.onclick = () => {
      const unmarked = members.filter((event) => !event.mark);
      const own = members.filter((event) => event.mark === mark);
      const [changing, next] = unmarked.length ? [unmarked, mark] : own.length ? [own, ""] : [members, mark];
      for (const event of changing) event.mark = next;
      changed();
    };
    painters.push(() => {
      const count = members.reduce((sum, event) => sum + (event.mark === mark), 0);
      button.setAttribute("aria-pressed", count === members.length ? "true" : count ? "mixed" : "false");
    });
  }
}

function changed() {
  mayBeLost = !remember(events, data.marksFile);
  paint();
}

function paint() {
  for (const painter of painters) painter();
  const [normal, real] = MARKS.map((mark) => events.reduce((sum, event) => sum + (event.mark === mark), 0));
  byId("tally").textContent = `${normal} normal, ${real} real`;
  byId("save").disabled = !(normal + real);
}

for (const { name, key } of data.recordings) byId("recording").add(new Option(name, key));
for (const id of ["recording", "place", "score", "marked"]) byId(id).oninput = filter;
byId("bar").onsubmit = (submission) => submission.preventDefault();
byId("more").onclick = addCards;
byId("save").onclick = () => {
  download("marks.json", marksAsFile(events, data.marksFile));
  byId("next").hidden = mayBeLost = false;
};
byId("open").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  try {
    if (!takeMarks(events, await target.files[0].text())) alert("That file's marks are for another scan.");
  } catch {
    alert("That is not a file of marks.");
  }
  target.value = "";
  changed();
};
addEventListener("beforeunload", (leaving) => mayBeLost && leaving.preventDefault());
recall(events, data.marksFile);
filter();
