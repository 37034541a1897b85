// The keyboard. A key does the same wherever the focus is, except that ↑ and ↓ steer a selector or slider.

function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), action = actions[event.shiftKey && key.startsWith("arrow") ? `shift ${key}` : key];
    const steersControl = ["arrowup", "arrowdown"].includes(key) && event.target.matches("select, [type=range]");
    // Many layouts type a bracket with AltGr, which is reported as Ctrl and Alt, or with Option.
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && !"[]".includes(key));
    if (!action || steersControl || isShortcut) return;
    event.preventDefault();
    action();
  }, { capture: true });
}

const stepAmong = (values, current, step) => values[clamp(values.indexOf(current) + step, 0, values.length - 1)];
