// Marks last in this browser, so that a reload or a second tab loses none.
const key = (id) => `suplid obstacle ${JSON.stringify([data.recording, id, data.obstacles[id][0]])}`;
const ticks = [...document.querySelectorAll(".approach input")];
const save = document.getElementById("save");

function show() {
  for (const tick of ticks) tick.checked = localStorage.getItem(key(tick.value)) !== null;
  save.disabled = !ticks.some((tick) => tick.checked);
}

for (const tick of ticks) {
  tick.addEventListener("change", () => {
    if (tick.checked) localStorage.setItem(key(tick.value), "real");
    else localStorage.removeItem(key(tick.value));
    show();
  });
}

save.addEventListener("click", () => {
  const obstacles = ticks
    .filter((tick) => tick.checked)
    .map((tick) => ({ id: Number(tick.value), sightings: data.obstacles[tick.value] }));
  const file = { kind: data.kind, version: data.version, recording: data.recording, obstacles };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file)], { type: "application/json" }));
  link.download = "obstacles.json";
  link.click();
});

addEventListener("storage", show);
show();
