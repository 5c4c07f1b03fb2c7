//! The page with hostile, huge, deep and empty profiles.

use super::browser::Browser;
use super::inputs::{self, HOSTILE_NAMES};

#[test]
fn names_stay_text_and_nothing_else_may_run_or_load() {
    let (workspace, mut page) = Browser::showing(&inputs::hostile());
    let shown = HOSTILE_NAMES.map(|(_, shown)| shown);
    assert_eq!(page.texts("td button"), shown);
    let options = page.texts("#process option");
    for (name, option) in shown.iter().zip(&options[1..]) {
        page.press(if *name == shown[0] { "ArrowDown" } else { "ArrowRight" });
        assert_eq!(page.text("#selected b"), *name);
        assert!(option.starts_with(name), "{option}");
    }
    assert_eq!(page.tooltip_at((1, 0.3)), format!("{}|18.00 ms (11.6%)", shown[2]));
    assert_eq!(page.search("__proto__"), "Matched 16.00 ms (10.3%)");
    assert_eq!(page.search(shown[3]), "Matched 17.00 ms (11.0%)");
    assert_eq!(page.search("関数_🔥"), "Matched 11.00 ms (7.1%)");
    assert_eq!(page.evaluate("document.title + document.images.length"), "Flame graph0");
    assert!(page.take_complaints().is_empty());

    // The picture loads in any page that has no policy.
    workspace.draw(&inputs::hostile(), "out.svg");
    let load = "{ const image = new Image(); image.src = 'out.svg'; image.decode().then(() => image.width, () => 0) }";
    assert_eq!(page.evaluate(load), 0);
    std::fs::write(workspace.path("plain.html"), "<!DOCTYPE html>").unwrap();
    page.go_to(&workspace, "plain.html");
    assert_eq!(page.evaluate(load), 1200);
    assert!(page.take_complaints().iter().any(|event| event.to_string().contains("default-src 'none'")));
}

#[test]
fn a_hundred_thousand_stacks_add_up() {
    let (_workspace, mut page) = Browser::showing(&inputs::wide());
    assert_eq!(page.text("#summary"), "cpu: 100.00 s");
    assert_eq!(page.text("#more"), "Show more (99931 left)");
    page.click("#more");
    assert_eq!(page.texts("tbody tr").len(), 200);

    page.click_frame((2, 0.75));
    page.click_frame((3, 0.35));
    page.click_frame((4, 0.55));
    assert_eq!(page.text("#selected"), "c5|100.00 ms (0.1%)");
    assert_eq!(page.tooltip_at((5, 0.425)), "leaf73542|1.00 ms (0.0%)");
    assert_eq!(page.search("/^(a1|b1)$/"), "Matched 19.00 s (19.0%)");
    assert_eq!(page.search("leaf9"), "Matched 11.11 s (11.1%)");

    // Every frame is now far narrower than a pixel, and can still be reached.
    page.click("#invert");
    page.click_frame((1, 0.5));
    let leaf: u32 = page.text("#selected b").strip_prefix("leaf").unwrap().parse().unwrap();
    assert_eq!(page.tooltip_at((4, 0.5)), format!("a{}|1.00 ms (0.0%)", leaf / 10_000));
}

#[test]
fn deep_and_empty_profiles_open() {
    let (workspace, mut page) = Browser::showing(&inputs::deep());
    assert_eq!(page.search("recurse"), "Matched 1.00 s (100.0%)");
    for last in ["bottom", "main"] {
        page.evaluate("graph.scrollTop = graph.scrollHeight");
        page.click_frame((20_002, 0.5));
        assert_eq!(page.text("#selected b"), last);
        page.press("i");
    }

    workspace.draw(&[], "empty.html");
    page.go_to(&workspace, "empty.html");
    assert_eq!(page.text("#empty"), "There are no samples.");
    assert!(page.texts("button, input, canvas").is_empty());
}
