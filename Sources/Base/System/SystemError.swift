import Glibc

/// A system call that failed, with what it was meant to do.
package struct SystemError: Error, CustomStringConvertible {
    package let action: String
    package let code: Int32

    package init(_ action: String, code: Int32 = errno) {
        self.action = action
        self.code = code
    }

    package var description: String { "Cannot \(action): \(String(cString: strerror(code)))" }
}

/// Passes on a system call's result, or throws its `errno`.
@discardableResult
package func check(_ result: Int32, to action: @autoclosure () -> String) throws(SystemError) -> Int32 {
    guard result < 0 else { return result }
    let code = errno
    throw SystemError(action(), code: code)
}
