// The user's marks. The browser keeps them between visits, and `Save marks` makes them a file.
const MARKS = ["normal", "real"];

function marksAsFile(events, heading) {
  const file = { ...heading, normal: {}, real: {} };
  for (const event of events) {
    if (event.mark) (file[event.mark][event.recording.key] ??= []).push(event.id);
  }
  return JSON.stringify(file);
}

// Returns how many of the file's marks are for these events.
function takeMarks(events, text) {
  const file = JSON.parse(text);
  const marks = new Map();
  for (const mark of MARKS) {
    for (const [key, ids] of Object.entries(file[mark])) {
      for (const id of ids) marks.set(`${key} ${id}`, mark);
    }
  }
  let taken = 0;
  for (const event of events) {
    const mark = marks.get(`${event.recording.key} ${event.id}`);
    if (mark) [event.mark, taken] = [mark, taken + 1];
  }
  return taken;
}

// A browser may refuse a plain file its storage. The marks then last until the page is closed.
function remember(events, heading) {
  try {
    localStorage.setItem(`suplid ${heading.scan}`, marksAsFile(events, heading));
    return true;
  } catch {
    return false;
  }
}

function recall(events, heading) {
  try {
    takeMarks(events, localStorage.getItem(`suplid ${heading.scan}`));
  } catch {}
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = name;
  link.click();
}
