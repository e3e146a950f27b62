// A region dragged on a picture, by mouse or finger, and the four fields that hold it in the picture's pixels.
export function allowDragging(stage) {
  const [picture, outline] = stage.children;
  const fields = ["x", "y", "width", "height"].map((name) => stage.closest("form").elements[name]);
  let start;

  function pixelOf(event) {
    const shown = picture.getBoundingClientRect();
    const within = (share, size) => Math.round(Math.min(Math.max(share, 0), 1) * size);
    return [
      within((event.clientX - shown.left) / shown.width, picture.naturalWidth),
      within((event.clientY - shown.top) / shown.height, picture.naturalHeight),
    ];
  }

  function showFields() {
    const size = [picture.naturalWidth, picture.naturalHeight];
    ["left", "top", "width", "height"].forEach((side, index) => {
      outline.style[side] = `${(100 * fields[index].value) / size[index % 2]}%`;
    });
    outline.hidden = !(fields[2].value > 0 && fields[3].value > 0);
  }

  function fit() {
    stage.style.maxWidth = `${(60 * picture.naturalWidth) / picture.naturalHeight}vh`;
  }

  stage.addEventListener("pointerdown", (event) => {
    start = pixelOf(event);
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    if (!stage.hasPointerCapture(event.pointerId)) return;
    const [[x0, y0], [x1, y1]] = [start, pixelOf(event)];
    const region = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
    region.forEach((value, index) => (fields[index].value = value));
    showFields();
  });
  fields.forEach((field) => field.addEventListener("input", showFields));
  picture.addEventListener("load", fit);
  if (picture.complete) fit();
}
