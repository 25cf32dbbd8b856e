export const total = (bill: number, percent: number) => bill - (bill * percent) / 100;
