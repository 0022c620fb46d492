# Two functions, with the table of each release of Go. A real Go program is too large to fuzz.
.text
first: call second
    ret
second: mov %rdi, %rax
    ret
end:

.section .rodata
.balign 8
since_1_2: .quad 0x08010000fffffffb, 1, first, 1f - since_1_2, second
1:  .quad first
    .long names - since_1_2, 0
since_1_16: .quad 0x08010000fffffffa, 1, 0, names - since_1_16, 0, 0, 0, 1f - since_1_16
1:  .quad second, 24, end, second
    .long 0, 0
since_1_18: .quad 0x08010000fffffff1, 2, 0, 0, names - since_1_18, 0, 0, 0, 1f - since_1_18
1:  .long 0, 20, second - first, 28, end - first, 0, 0, second - first, 11
names: .asciz "main.first", "main.second"

.data
module: .quad since_1_18, names
    .fill 20, 8, 0
    .quad first
    .ascii "\xff Go buildinf:\x08\x02"
    .fill 16, 1, 0
    .ascii "\x08go1.22.3"
