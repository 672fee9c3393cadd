use kind_config::{Diagnostic, Severity};

/// Formats a diagnostic as a workflow command of GitHub Actions.
pub fn annotation(diagnostic: &Diagnostic) -> String {
    let escape = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let file = escape(&diagnostic.file.replace(std::path::MAIN_SEPARATOR, "/"))
        .replace(':', "%3A")
        .replace(',', "%2C");
    let level = if diagnostic.severity == Severity::Error {
        "error"
    } else {
        "warning"
    };
    let Diagnostic {
        code,
        line,
        column,
        message,
        help,
        ..
    } = diagnostic;
    format!(
        "::{level} file={file},line={line},col={column},title={code}::{}\n",
        escape(&format!("{message}\nhelp: {help}"))
    )
}
