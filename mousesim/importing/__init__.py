"""A lab's own trials into the standard table, for any task and from any format.

`sources` finds what to read, and a reader gives it as `cells.Sheet`s. A `plan` matches a sheet's
columns to the task's needs, `pieces` reads and checks them, and a `store` sets them aside by mouse.
`mice` joins each mouse's pieces and orders its sessions, and `folder` writes them.
"""
