//! Every scenario and service check in `packs/`, each as a test of its own.

fn main() -> std::process::ExitCode {
    runthrough::Harness::new("packs").offline().run()
}
