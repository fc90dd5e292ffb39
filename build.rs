//! `include_dir!` does not notice a file that is added to the catalog, or removed from it.

fn main() {
    println!("cargo:rerun-if-changed=src/catalog/data");
}
