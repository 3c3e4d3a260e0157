const byId = (id) => document.getElementById(id);
const tasks = [...document.querySelectorAll("article")];
const texts = tasks.map((task) => task.textContent.toLowerCase());

function filter() {
  const sought = byId("search").value.trim().toLowerCase();
  tasks.forEach((task, index) => {
    task.hidden = !(task.matches(byId("show").value) && texts[index].includes(sought));
  });
  byId("count").textContent = `${tasks.filter((task) => !task.hidden).length} of ${tasks.length}`;
}

// The suite's path is already quoted for a shell, and an id needs no quotes.
function writeCommand() {
  const ids = [...document.querySelectorAll("article > input:checked")].map((box) => box.value);
  const command = byId("command");
  command.textContent = `assay tasks ${byId("verb").value} ${command.dataset.suite} ${ids.join(" ")}`;
  byId("chosen").hidden = ids.length === 0;
}

byId("filters").addEventListener("input", filter);
byId("filters").hidden = false;
document.addEventListener("change", writeCommand);
filter();
