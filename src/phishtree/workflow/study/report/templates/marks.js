// Name the mark nearest to a tap or the pointer, since a finger is wider than a mark and a phone shows no tooltip.
{
  const caption = document.currentScript.previousElementSibling;
  const chart = caption.previousElementSibling;
  const points = [...chart.querySelectorAll(".point")];
  const name = (point) => {
    for (const each of points) each.classList.toggle("named", each === point);
    caption.textContent = point.querySelector("title").textContent;
  };
  chart.onclick = chart.onmousemove = ({ clientX, clientY }) => {
    const distance = (point) => {
      const { x, y, width, height } = point.getBoundingClientRect();
      return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    };
    name(points.reduce((nearest, point) => (distance(point) <= distance(nearest) ? point : nearest)));
  };
  for (const point of points) point.onfocus = () => name(point);
}
