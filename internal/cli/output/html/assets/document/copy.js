// The script of a plan's page and its like, which can be read without it.

for (const button of document.querySelectorAll("button.copy")) {
  const commands = button.nextElementSibling;
  if (!commands) continue;
  button.removeAttribute("hidden");
  button.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(commands);
    try {
      await navigator.clipboard.writeText(commands.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: copy it with the keyboard";
    }
  });
}

addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});
