import React, { useState } from "react";
import { createRoot } from "react-dom/client";
import { total } from "./total";

function App() {
  const [bill, setBill] = useState(100);
  return (
    <>
      <label>
        Bill <input type="number" value={bill} onChange={(e) => setBill(Number(e.target.value))} />
      </label>
      <h1>Total {total(bill, 15)}</h1>
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
