// Draws the belt with each item's grade and shots. It runs to the right where there is room, and upwards on a phone.
const FRAME_MS = 200;
const PALETTE = ["#5ee0b5", "#7cb8ff", "#ffd166", "#f79ad3", "#b9a2ff", "#ff9f6b", "#b5e36b", "#6fe3f0"];
const AIR = "#ff4d4d";
const colours = new Map([["unknown", "#e4e8ec"]]);

function colourOf(grade) {
  if (!colours.has(grade)) colours.set(grade, PALETTE[(colours.size - 1) % PALETTE.length]);
  return colours.get(grade);
}

function captionOf(item) {
  const grade = item.grade === "unknown" ? item.grade : `${item.grade} ${Math.round(item.confidence * 100)}%`;
  return !item.action || ["shot", "kept", "watched"].includes(item.action) ? grade : `${grade}, ${item.action}`;
}

function draw(canvas, picture, belt, isSideways) {
  const density = window.devicePixelRatio;
  const [wideMm, highMm] = isSideways ? [belt.length_mm, belt.width_mm] : [belt.width_mm, belt.length_mm];
  const scale = Math.min(canvas.parentElement.clientWidth / wideMm, (innerHeight * 0.7) / highMm);
  const [width, height] = [wideMm * scale, highMm * scale];
  Object.assign(canvas, { width: width * density, height: height * density });
  canvas.style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  const place = (leftMm, topMm, acrossMm, alongMm) =>
    (isSideways
      ? [belt.length_mm - topMm - alongMm, leftMm, alongMm, acrossMm]
      : [leftMm, topMm, acrossMm, alongMm]
    ).map((mm) => mm * scale);

  pen.save();
  if (isSideways) pen.transform(0, 1, -1, 0, width, 0);
  pen.drawImage(picture, 0, 0, belt.width_mm * scale, belt.length_mm * scale);
  pen.restore();

  Object.assign(pen, { lineWidth: 1.5, fillStyle: AIR, strokeStyle: "#fff" });
  for (const shot of belt.items.flatMap((item) => item.shots)) {
    pen.beginPath();
    pen.roundRect(...place(shot.across_mm - 2 / scale, shot.top_mm, 4 / scale, shot.length_mm), 3);
    pen.stroke();
    pen.fill();
  }
  Object.assign(pen, { lineWidth: 2, font: `600 12px ${getComputedStyle(canvas).fontFamily}` });
  for (const item of belt.items.filter((each) => each.grade)) {
    const [x, y, w, h] = place(item.left_mm, item.top_mm, item.width_mm, item.length_mm);
    if (x > width || y > height || x + w < 0 || y + h < 0) continue;
    pen.strokeStyle = pen.fillStyle = colourOf(item.grade);
    pen.beginPath();
    pen.roundRect(x, y, w, h, 4);
    pen.stroke();
    const caption = captionOf(item);
    const captionWidth = pen.measureText(caption).width + 10;
    const [left, top] = [Math.max(Math.min(x - 1, width - captionWidth), 0), Math.max(y - 19, 0)];
    pen.beginPath();
    pen.roundRect(left, top, captionWidth, 18, 4);
    pen.fill();
    pen.fillStyle = "#0d1519";
    pen.fillText(caption, left + 5, top + 13);
  }
}

function listGrades(list) {
  const entries = [...colours].slice(1).map(([grade, colour]) => {
    const entry = Object.assign(document.createElement("li"), { textContent: grade });
    entry.style.setProperty("--colour", colour);
    return entry;
  });
  if (entries.length !== list.children.length) list.replaceChildren(...entries);
}

export async function watchBelt(panel, call, pause) {
  const [canvas, cover, list, way] = ["canvas", ".cover", "ul", ".way"].map((name) => panel.querySelector(name));
  for (; panel.isConnected; await pause(cover.hidden ? FRAME_MS : 1000)) {
    if (document.hidden) continue;
    try {
      const response = await call(panel.dataset.belt, 5000);
      const belt = await response.json();
      if (response.ok) {
        const picture = Object.assign(new Image(), { src: `data:image/jpeg;base64,${belt.jpeg}` });
        await picture.decode();
        const isSideways = panel.clientWidth > 520;
        draw(canvas, picture, belt, isSideways);
        listGrades(list);
        way.textContent = `${(belt.length_mm / 1000).toFixed(1)} m of belt, running ${isSideways ? "→" : "↑"}`;
      }
      Object.assign(cover, { hidden: response.ok, textContent: belt.message ?? "" });
    } catch {
      Object.assign(cover, { hidden: false, textContent: "No picture: the box does not answer." });
    }
  }
}
