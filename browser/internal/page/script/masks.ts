// Fields that format what is typed into them: phone numbers, dates, amounts.

/** Returns the number that a formatted amount stands for, and whether it has a fraction. */
function amount(text: string): { value: number; fraction: boolean } | null {
  const found =
    /^(-?)\s*(?:\p{Sc}|[A-Z]{3})?\s*(-?)(\d+|\d{1,3}(?:[.,'’\s]\d{3})+)(?:[.,](\d{1,2}))?\s*(?:\p{Sc}|%|[A-Z]{3})?$/u.exec(
      text.trim(),
    );
  if (!found) return null;
  const [, before, after, whole = "", fraction] = found;
  return {
    value: Number(`${before || after}${whole.replace(/\D/g, "")}.${fraction ?? 0}`),
    fraction: fraction !== undefined,
  };
}

/**
 * Reports whether a field has only dressed the text up. One that has dropped a
 * character or a sign, or moved a decimal point, holds another value.
 */
export function sameMasked(got: string, text: string): boolean {
  if (!/\d/.test(text) || /^\s*-/.test(text) !== /^\D*-\D*\d/.test(got.replace(/^\p{L}+-/u, ""))) return false;
  const [shown, meant] = [amount(got), amount(text)];
  if (shown?.fraction || meant?.fraction) return shown?.value === meant?.value;
  if (/^\d+[.,]\d+$/.test(text) && !/[.,]/.test(got)) return false;
  const plain = (part: string): string => part.replace(/[\s()./,'’_+:%\p{Sc}\p{Pd}]/gu, "").toUpperCase();
  return plain(got) === plain(text) || plain(got.replace(/^\+\d{1,3}(?=\D)/, "")) === plain(text);
}
