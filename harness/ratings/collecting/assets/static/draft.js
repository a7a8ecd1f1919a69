// A rater's answers to one text. They stay in the browser after they are sent, so they are still
// there after a failed save, a reload or Undo.

import { recall, remember } from "./storage.js";

export class Draft {
  #key;
  #earlier = [];

  constructor(rater, code) {
    this.#key = `${rater} ${code}`;
    this.values = JSON.parse(recall(this.#key) ?? "{}");
  }

  get isEmpty() {
    return Object.keys(this.values).length === 0;
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  set(question, value) {
    this.#earlier.push(this.values);
    this.#keep({ ...this.values, [question]: value });
  }

  undo() {
    this.#keep(this.#earlier.pop());
  }

  #keep(values) {
    this.values = values;
    remember(this.#key, JSON.stringify(values));
  }
}
