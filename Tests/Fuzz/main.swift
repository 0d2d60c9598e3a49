import Glibc
import ScrubJayFiles

// `Tests/Fuzz/run` builds this with libFuzzer. Any other build replays the inputs that it is given.

guard let chosen = Host.variable("SCRUBJAY_FUZZ_TARGET")?.text, Target.all[chosen] != nil else {
    print(Target.all.keys.sorted().joined(separator: "\n"))
    exit(0)
}

#if FUZZING
    @_silgen_name("LLVMFuzzerRunDriver")
    func runDriver(
        _ count: UnsafeMutablePointer<Int32>,
        _ arguments: UnsafeMutablePointer<UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>>,
        _ test: @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32
    ) -> Int32

    var (count, arguments) = (CommandLine.argc, CommandLine.unsafeArgv)
    exit(
        runDriver(&count, &arguments) { start, count in
            Target.run(Array(UnsafeBufferPointer(start: start, count: count)))
            return 0
        })
#else
    for path in CommandLine.arguments.dropFirst() {
        Target.run(try File(userPath: path.bytePath).readAll(limit: 1 << 24))
    }
#endif
