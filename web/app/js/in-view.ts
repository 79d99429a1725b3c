/** Calls `onNear` whenever the element comes into view. */
export function whenInView(element: Element, onNear: () => void): void {
  new IntersectionObserver((entries) => {
    if (entries.some(({ isIntersecting }) => isIntersecting)) onNear();
  }).observe(element);
}
