//! The dashboard: one HTML file that needs no network.

use super::History;

/// The page, with the history inside it as JSON.
pub fn render(history: &History) -> String {
    // Without a `<`, no name in the data can close the element that holds it.
    let data = history.to_json().to_string().replace('<', "\\u003c");
    let page = include_str!("dashboard.html").replace("/* script */", include_str!("dashboard.js"));
    page.replacen("/* history */", &data, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let history =
            History::parse(r#"{"version": 1, "runs": [{"cpu": "</script><b>/* script */"}]}"#);
        let page = render(&history.unwrap());
        assert!(page.contains(r#""cpu":"\u003c/script>\u003cb>/* script */""#));
        assert_eq!(page.matches("</script>").count(), 2);
    }
}
