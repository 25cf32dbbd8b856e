// An app's window often fills little of its display. The preview shows only the part that is in use.
import { useEffect, useState } from "preact/hooks";

/** A part of a picture, in fractions of its width and height. */
export interface Crop {
  x: number;
  y: number;
  width: number;
  height: number;
}

const whole: Crop = { x: 0, y: 0, width: 1, height: 1 };
const cells = 64;

/** The box around whatever differs from the desktop, whose colour the corners have. */
function used(canvas: HTMLCanvasElement): Crop {
  const small = new OffscreenCanvas(cells, cells).getContext("2d");
  if (!small || !canvas.width) return whole;
  small.drawImage(canvas, 0, 0, cells, cells);
  const pixels = new Uint32Array(small.getImageData(0, 0, cells, cells).data.buffer);
  if (pixels[0] !== pixels.at(-1)) return whole;
  const found = [...pixels.keys()].filter((i) => pixels[i] !== pixels[0]);
  if (found.length === 0) return whole;
  const [x, width] = extent(found.map((i) => i % cells));
  const [y, height] = extent(found.map((i) => Math.floor(i / cells)));
  return { x, y, width, height };
}

/** The start and length of what covers the cells, with a margin, and no less than a third of the picture. */
function extent(at: number[]): [number, number] {
  const [from, to] = [Math.min(...at) - 2, Math.max(...at) + 3];
  const length = Math.min(cells, Math.max(to - from, cells / 3));
  return [Math.min(cells - length, Math.max(0, (from + to - length) / 2)) / cells, length / cells];
}

export function useCrop(glass: { current: HTMLElement | null }, wanted: boolean): Crop {
  const [crop, setCrop] = useState(whole);
  useEffect(() => {
    if (!wanted) return;
    const timer = setInterval(() => {
      const canvas = glass.current?.querySelector("canvas");
      if (canvas) setCrop(used(canvas));
    }, 400);
    return () => clearInterval(timer);
  }, [glass, wanted]);
  return wanted ? crop : whole;
}
