"""IR to machine code, through LLVM. It only translates: the optimizer has made the choices."""
