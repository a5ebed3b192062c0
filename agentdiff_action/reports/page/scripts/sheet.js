// The dialog in which a case opens.

class CaseSheet {
  /** `on` has what to do when the reader opens another `case` or a `run`, and on `close`. */
  constructor(dialog, on) {
    this.dialog = dialog;
    this.on = on;
    this.listen();
  }

  button(name) {
    return this.dialog.querySelector(`button[name="${name}"]`);
  }

  show(item, run) {
    if (this.dialog.open && item === this.item) return this.view.show(run);
    this.item = item;
    this.dialog.querySelector("h2").textContent = item.name;
    const tags = item.tags.map((tag) => tag.cloneNode(true));
    this.dialog.querySelector(".tags").replaceChildren(...tags);
    this.button("previous").disabled = !item.list.neighbour(item, -1);
    this.button("next").disabled = !item.list.neighbour(item, 1);
    this.button("copy").textContent = "Copy link";

    const container = this.dialog.querySelector(".detail");
    this.view = new CaseView(container, item, this.on.run);
    this.view.show(run);
    if (!this.dialog.open) this.dialog.showModal();
    container.scrollTop = 0;
    container.focus();
  }

  move(offset) {
    const neighbour = this.item.list.neighbour(this.item, offset);
    if (neighbour) this.on.case(neighbour);
  }

  listen() {
    const { dialog } = this;
    this.button("previous").addEventListener("click", () => this.move(-1));
    this.button("next").addEventListener("click", () => this.move(1));
    this.button("close").addEventListener("click", () => dialog.close());
    this.button("copy").hidden = !navigator.clipboard; // there is none over plain HTTP
    this.button("copy").addEventListener("click", async () => {
      await navigator.clipboard.writeText(location.href);
      this.button("copy").textContent = "Copied";
    });
    dialog.addEventListener("keydown", (event) => {
      const offset = { j: 1, k: -1 }[event.key.toLowerCase()];
      if (offset && !(event.ctrlKey || event.metaKey || event.altKey)) this.move(offset);
    });
    dialog.addEventListener("click", (event) => {
      if (event.target === dialog) dialog.close(); // the backdrop
    });
    dialog.addEventListener("close", () => {
      if (!dialog.open) this.on.close(this.item); // else another case has been opened since
    });
  }
}
