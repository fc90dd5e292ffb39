//! Generates the gRPC servers of the plugin protocol.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    // `include_dir!` does not notice a file that is added or removed.
    println!("cargo:rerun-if-changed=src/plan/data");

    let descriptors = protox::compile(["tfplugin5.proto", "plugin.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .build_client(false)
        .build_transport(false)
        .compile_fds(descriptors)?;
    Ok(())
}
