//! What all saved pages have around their content.

use leptos::prelude::*;

use crate::assets;

/// Where a page finds its style and its script.
pub enum Assets {
    /// Within it, with this script.
    Own(String),
    /// At these addresses, on a site.
    Shared { style: String, script: String },
}

/// All before a page's content, and all after it.
pub fn document(title: &str, assets: Assets) -> (String, String) {
    let (sources, style, script) = match assets {
        Assets::Own(script) => {
            ("", format!("<style>{}</style>", assets::style()), format!("<script>{script}</script>"))
        }
        Assets::Shared { style, script } => (
            " 'self' file:",
            render(view! { <link rel="stylesheet" href=style /> }.into_any()),
            render(view! { <script src=script></script> }.into_any()),
        ),
    };
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'{sources}; script-src 'unsafe-inline'{sources}; img-src data:"
    );
    let title = render(title.into_any());
    let before = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <link rel=\"icon\" href=\"data:,\"><title>{title}</title>{style}</head>\n<body>"
    );
    (before, format!("{script}</body></html>\n"))
}

/// JSON for the page's script to read.
pub fn data(id: &str, json: &str) -> String {
    format!("<script type=\"application/json\" id=\"{id}\">{}</script>\n", json.replace('<', "\\u003c"))
}

/// Drops Leptos's `<!>` hydration markers, which are not XML. In users' text `<` is escaped, so that is untouched.
pub fn render(view: AnyView) -> String {
    view.to_html().replace("<!>", "")
}
